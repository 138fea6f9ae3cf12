"""What the plugin does to a run: choosing cases, expecting failures and summing up."""
