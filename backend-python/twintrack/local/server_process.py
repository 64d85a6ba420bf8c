"""The child process that runs llama.cpp's server. It is run as a script, and imports nothing from the package.

It reads a line of JSON, answers with its address, and serves until its standard input closes, which happens
however the parent ends. The key comes that way too, since other users can read a command line.
"""

import json
import os
import sys

import xllamacpp  # type: ignore[import-untyped, unused-ignore]


def main() -> None:
    request = json.loads(sys.stdin.readline())
    params = xllamacpp.CommonParams()
    params.model.path = request["model"]
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = request["threads"]
    for name, value in request["params"].items():
        setattr(params, name, value)

    with os.fdopen(os.dup(sys.stdout.fileno()), "w") as parent:
        # Whatever llama.cpp prints must not be taken for the address.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        server = xllamacpp.Server(params)
        print(server.listening_address, file=parent)

    sys.stdin.read()
    # An orderly exit would wait for the call in flight.
    os._exit(0)


if __name__ == "__main__":
    main()
