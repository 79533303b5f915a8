"""A stand-in for GitHub's REST API that serves fixed pages.

    github.py PAGES LOG

PAGES is a JSON object from path to reply. It accepts every method, so that its log shows any write that arrives.
"""

import json
import sys
from pathlib import Path

from standin import StandIn, serve


class GitHub(StandIn):
    def answer(self, body: bytes) -> None:
        page = json.loads(Path(sys.argv[1]).read_text()).get(self.path.split("?")[0])
        if page is None:
            self.send_json(404, {"message": "Not Found"})
        else:
            self.send_json(200, page)


if __name__ == "__main__":
    serve(GitHub, Path(sys.argv[2]))
