import unittest

from app import double, less


class Numbers(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.small = less(5)

    def test_double(self):
        for n in (0, 3):
            with self.subTest(n=n):
                self.assertEqual(double(n), n + n)

    def test_small(self):
        self.assertEqual(self.small, 2)
