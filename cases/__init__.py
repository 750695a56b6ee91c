"""The promises that an agent runtime makes, a folder for each area."""
