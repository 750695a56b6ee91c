def serve(port=5):
    pass
