def imported_by_a_test(depth=8):
    return depth
