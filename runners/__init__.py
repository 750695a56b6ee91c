"""The command line and the engines behind it. Nothing here is a public Python API."""
