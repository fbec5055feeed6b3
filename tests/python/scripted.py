"""A gRPC server that answers from a script, for faults that a real one cannot be made to show on cue."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import grpc

from nearbound import messages
from nearbound.connection import SERVICE


class Scripted(grpc.GenericRpcHandler):
    """`script[method]` lists the outcome of each call: a dict of the reply's fields, a status code, a function of the
    request that gives one of those, or for a stream a list of them. The last one repeats."""

    def __init__(self):
        self.script = {}
        self.requests = defaultdict(list)
        self.headers = {}
        self._server = grpc.server(ThreadPoolExecutor(2), [self], options=[("grpc.max_receive_message_length", -1)])
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def close(self):
        self._server.stop(None).wait()

    def service(self, details):
        method = SERVICE.methods_by_name[details.method.rpartition("/")[2]]
        self.headers = dict(details.invocation_metadata)

        def answer(request, context):
            self.requests[method.name].append(request)
            outcomes = self.script[method.name]
            outcome = outcomes.pop(0) if len(outcomes) > 1 else outcomes[0]
            outcome = outcome(request) if callable(outcome) else outcome
            for step in outcome if isinstance(outcome, list) else [outcome]:
                if isinstance(step, grpc.StatusCode):
                    context.abort(step, "as scripted")
                yield getattr(messages, method.output_type.name)(**step).SerializeToString()

        return grpc.unary_stream_rpc_method_handler(answer, getattr(messages, method.input_type.name).FromString)
