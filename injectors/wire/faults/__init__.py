"""One fault a file. `redproof.injectors.wire` exports them."""
