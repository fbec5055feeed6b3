"""Every message and enum of the API under one name. The comments in proto/ describe their fields."""

# flake8: noqa: F401, F403
from nearbound.v1.collections_pb2 import *
from nearbound.v1.items_pb2 import *
from nearbound.v1.judgements_pb2 import *
from nearbound.v1.models_pb2 import *
from nearbound.v1.nearbound_pb2 import *
from nearbound.v1.search_pb2 import *
from nearbound.v1.training_pb2 import *
