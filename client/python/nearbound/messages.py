"""Every message and enum of the API, whose fields proto/ describes. Written by generate.sh."""

# flake8: noqa
from nearbound.v1.collections_pb2 import *
from nearbound.v1.duplicates_pb2 import *
from nearbound.v1.feedback_pb2 import *
from nearbound.v1.items_pb2 import *
from nearbound.v1.judgements_pb2 import *
from nearbound.v1.models_pb2 import *
from nearbound.v1.nearbound_pb2 import *
from nearbound.v1.search_pb2 import *
from nearbound.v1.training_pb2 import *
