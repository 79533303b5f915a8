"""The delay that the proxy adds in each model protocol: protocols.py CORDON [ROUNDS]

Requests to Bedrock are signed. Run it with loopback only.
"""

import os
import sys

from measure import scratch
from model_traffic import ROUTES
from proxy import MODEL, TOKEN, added_delay, model_server, serving, shell


def main(cordon: str, rounds: int) -> None:
    keys = "OPENAI_API_KEY GEMINI_API_KEY ANTHROPIC_AUTH_TOKEN AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY".split()
    settings = ["env", "ANTHROPIC_VERTEX_PROJECT_ID=p", "CLAUDE_CODE_SKIP_VERTEX_AUTH=1", *(f"{key}={TOKEN}" for key in keys)]
    settings += [f"{variable}=https://localhost:{MODEL}" for variable, _ in ROUTES.values()]
    with scratch() as folder, serving(model_server(folder), folder, MODEL):
        for protocol in ROUTES:
            provider = "openai" if protocol in ("responses", "chat") else protocol
            wrapper = [cordon, "run", "--quiet", "--mode", "fix", "--budget", "1000", "--provider", provider, "--"]
            chosen = ["env", f"PROTOCOL={protocol}"]
            with shell(settings + wrapper + chosen, folder) as inside, shell(settings + chosen, folder) as outside:
                added_delay(f"{protocol}: a streamed event", "events", inside, outside, rounds)
                added_delay(f"{protocol}: a 1 MB request", "upload 1 30", inside, outside, rounds)


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 5)
