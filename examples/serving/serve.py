r"""A service that validates, transforms and scores requests, and logs their inputs.

python examples/clicks/prepare.py FOLDER
python examples/serving/serve.py FOLDER 8000
curl localhost:8000 -d '{"user": 1007, "item": ["sku-1", "sku-2"], "price": 9.5, "views": 3}'
merlin-schema drift FOLDER/logs FOLDER/requests.jsonl --skew \
        --schema examples/serving/schema.pbtxt
"""

import json
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from sklearn.linear_model import LogisticRegression

from merlin_dag import Workflow
from merlin_io import Dataset
from merlin_schema import ValidationError, load

folder, port, FEATURES = Path(sys.argv[1]), int(sys.argv[2]), ["price", "views"]
contract = load(Path(__file__).with_name("schema.pbtxt"))
workflow = Workflow.load(folder / "workflow").fit_schema(contract).remove_inputs("clicked")
# A workflow that only selects the inputs gives them as they came, with a row for each candidate.
inputs = Workflow(workflow.input_schema.column_names).fit_schema(contract)
train = Dataset(folder / "train").compute(numpy=True)
model = LogisticRegression().fit(train[FEATURES].to_numpy(), train["clicked"])


def scores(request: dict) -> list[float]:
    """Return each candidate's chance of a click, and log the inputs of a valid request."""
    rows = workflow.transform_records([request], validate=True)
    with (folder / "requests.jsonl").open("a", encoding="utf-8") as log:
        log.writelines(json.dumps(row) + "\n" for row in inputs.transform_records([request]))
    features = [[row[name] for name in FEATURES] for row in rows]
    return model.predict_proba(features)[:, 1].tolist() if rows else []


class Handler(BaseHTTPRequestHandler):
    """Answers a JSON object with its scores, or with what is wrong with it."""

    def do_POST(self) -> None:
        """Score one request."""
        request, status, answer = None, 400, {"errors": ["the body must be a JSON object"]}
        with suppress(ValueError, RecursionError):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)))
        try:
            if isinstance(request, dict):
                status, answer = 200, {"scores": scores(request)}
        except ValidationError as error:
            status, answer = 400, {"errors": [finding.message for finding in error.report.errors]}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


with HTTPServer(("127.0.0.1", port), Handler) as server:
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
