"""Generated from proto/ by generate.sh. `nearbound.messages` gathers the classes."""
