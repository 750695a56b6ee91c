def stop(done):
    done.set()
