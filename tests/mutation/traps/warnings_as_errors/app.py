def first(path):
    file = open(path)
    line = file.readline()
    file.close()
    return line
