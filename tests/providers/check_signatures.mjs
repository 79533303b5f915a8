// Signs each request on standard input again with the AWS SDK's signer, and prints whether the signatures agree.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const [tools, secretAccessKey] = process.argv.slice(2);
const require = createRequire(tools + "/");
const { SignatureV4 } = require("@smithy/signature-v4");
const { Sha256 } = require("@aws-crypto/sha256-js");

for (const { method, path, headers, body } of JSON.parse(readFileSync(0, "utf8"))) {
  const [, accessKeyId, region, service, names] = headers.authorization.match(
    /Credential=(\w+)\/\d+\/([^/]+)\/([^/]+)\/aws4_request, SignedHeaders=([^,]+)/,
  );
  const credentials = { accessKeyId, secretAccessKey, sessionToken: headers["x-amz-security-token"] };
  const signer = new SignatureV4({ credentials, region, service, sha256: Sha256, applyChecksum: false });
  const signed = await signer.sign(
    {
      method,
      body,
      path: path.split("?")[0],
      query: Object.fromEntries(new URLSearchParams(path.split("?")[1])),
      headers: Object.fromEntries(names.split(";").map((name) => [name, headers[name]])),
    },
    { signingDate: new Date(headers["x-amz-date"].replace(/(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:")) },
  );
  console.log(service, region, signed.headers.authorization === headers.authorization ? "same" : "differs");
}
