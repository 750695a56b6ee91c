def at_least(low):
    def clamp(n):
        return max(n, low)

    return clamp


def at_most(high):
    return lambda n: min(n, high)


class Base:
    def size(self):
        return self.items


class Box(Base):
    __pad = 2

    def size(self):
        return abs(super().size()) + self.__pad
