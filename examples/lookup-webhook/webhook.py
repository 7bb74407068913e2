#!/usr/bin/env python3
"""A mutating admission webhook that keeps no cache and watches nothing: it asks berthd.

It labels each new pod with its Namespace's cost centre and with the quota that it is charged to.
To make it yours, rewrite `decide`.
"""

import argparse
import base64
import json
import socket
import ssl
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

Json = dict[str, Any]

COST_CENTRE = "example.com/cost-centre"
CHARGED_TO = "example.com/charged-to"

# berthd goes on answering while it is cut off from the API server, and says for how long it has been.
OLDEST_SECONDS = 60
# Below the `timeoutSeconds` of the registration, so that the API server hears the cause.
LOOKUP_SECONDS = 5
# Above the 90 s after which the API server closes an idle connection itself.
IDLE_SECONDS = 120
LARGEST_BODY = 32 << 20


class DeniedError(Exception):
    """The pod is at fault."""


class UnavailableError(Exception):
    """The pod is not at fault, so the registration's `failurePolicy` decides."""


def decide(pod: Json, facts: Json) -> list[Json]:
    """Return the JSON Patch for a pod, given what `/v1/lookup` says of it."""
    namespace = facts["namespace"]
    if COST_CENTRE not in namespace["labels"]:
        raise DeniedError(f"namespace {namespace['name']} needs the label {COST_CENTRE}")

    labels = pod["metadata"].get("labels") or {}
    labels = labels | {COST_CENTRE: namespace["labels"][COST_CENTRE]}
    patch = [{"op": "add", "path": "/metadata/labels", "value": labels}]
    if quota := facts["quota"]:
        # An annotation, because a quota's name can be too long for a label.
        annotations = (pod["metadata"].get("annotations") or {}) | {CHARGED_TO: quota["name"]}
        patch.append({"op": "add", "path": "/metadata/annotations", "value": annotations})
    return patch


@dataclass(frozen=True)
class Berthd:
    """A client of berthd. It reads its files at each call, since Kubernetes replaces both."""

    url: str
    ca_file: Path | None
    token_file: Path | None

    def look_up(self, namespace: str, labels: dict[str, str]) -> Json:
        """Return what berthd knows of a pod with these labels in this namespace."""
        pairs = ",".join(f"{key}={value}" for key, value in labels.items())
        try:
            status, answer = self._get("/v1/lookup?" + urlencode({"namespace": namespace, "labels": pairs}))
        except (OSError, HTTPException, ValueError) as error:
            raise UnavailableError(f"cannot ask berthd at {self.url}: {error}") from error
        if status == HTTPStatus.BAD_REQUEST:
            raise DeniedError(answer["error"])
        if status != HTTPStatus.OK:
            raise UnavailableError(f"berthd answered {status}: {answer['error']}")
        if answer["ageSeconds"] is None or answer["ageSeconds"] > OLDEST_SECONDS:
            raise UnavailableError("berthd is out of date: " + "; ".join(answer["stale"]))
        return answer

    def _get(self, path: str) -> tuple[int, Json]:
        url = urlsplit(self.url)
        headers = {}
        if url.scheme == "http":
            connection = HTTPConnection(url.netloc, timeout=LOOKUP_SECONDS)
        else:
            trust = ssl.create_default_context(cafile=self.ca_file)
            connection = HTTPSConnection(url.netloc, timeout=LOOKUP_SECONDS, context=trust)
            if self.token_file:
                headers["Authorization"] = "Bearer " + self.token_file.read_text().strip()
        try:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return response.status, json.load(response)
        finally:
            connection.close()


def admit(berthd: Berthd, request: Json) -> Json:
    """Return the AdmissionReview that answers an AdmissionRequest."""
    pod = request["object"]
    response = {"uid": request["uid"], "allowed": True}
    try:
        patch = decide(pod, berthd.look_up(request["namespace"], pod["metadata"].get("labels") or {}))
        response |= {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}
    except DeniedError as denial:
        response |= {"allowed": False, "status": {"code": HTTPStatus.FORBIDDEN, "message": str(denial)}}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}


class Handler(BaseHTTPRequestHandler):
    """Answers the requests of one connection."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def do_POST(self) -> None:
        """Answer an AdmissionReview."""
        try:
            self._reply(HTTPStatus.OK, admit(self.server.berthd, self._body()["request"]))
        except UnavailableError as error:
            self._fail(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            self._fail(HTTPStatus.BAD_REQUEST, f"not an AdmissionReview of a pod: {error!r}")

    def _body(self) -> Any:
        length = int(self.headers["Content-Length"])
        if not 0 <= length <= LARGEST_BODY:
            raise ValueError(f"a body may have {LARGEST_BODY} bytes, not {length}")
        return json.loads(self.rfile.read(length))

    def _fail(self, status: HTTPStatus, cause: str) -> None:
        self.log_error("%s", cause)
        # Part of the body may be unread.
        self.close_connection = True
        # The API server shows the message of a Status to whoever sent the pod.
        failure = {"apiVersion": "v1", "kind": "Status", "status": "Failure"}
        self._reply(status, failure | {"code": status, "message": cause})

    def _reply(self, status: HTTPStatus, answer: Json) -> None:
        body = json.dumps(answer).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    """HTTPS, with a thread for each connection."""

    request_queue_size = 128

    def __init__(self, address: tuple[str, int], certificate: tuple[Path, Path], berthd: Berthd) -> None:
        super().__init__(address, Handler)
        self.certificate = certificate
        self.berthd = berthd

    def tls(self) -> ssl.SSLContext:
        """Load the certificate. Each connection does, so a renewed one needs no restart."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self.certificate)
        return context

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Shake hands on the connection's own thread, where a slow client holds up nobody else."""
        connection: socket.socket = request
        connection.settimeout(IDLE_SECONDS)
        try:
            with self.tls().wrap_socket(connection, server_side=True) as secured:
                super().finish_request(secured, client_address)
        except (ConnectionError, ssl.SSLEOFError, TimeoutError):
            pass  # A probe, or a client that has left.


def main() -> None:
    """Serve until killed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on")
    parser.add_argument("--port", type=int, default=8443)
    parser.add_argument("--tls-cert", type=Path, required=True)
    parser.add_argument("--tls-key", type=Path, required=True)
    parser.add_argument("--berthd", default="http://127.0.0.1:9440", metavar="URL")
    parser.add_argument("--berthd-ca", type=Path, help="for an https URL: the CA of berthd's certificate")
    parser.add_argument("--berthd-token", type=Path, help="for an https URL: a file with a bearer token")
    args = parser.parse_args()

    berthd = Berthd(args.berthd, args.berthd_ca, args.berthd_token)
    server = Server((args.host, args.port), (args.tls_cert, args.tls_key), berthd)
    server.tls()  # A bad certificate should fail now, not at the first pod.
    server.serve_forever()


if __name__ == "__main__":
    main()
