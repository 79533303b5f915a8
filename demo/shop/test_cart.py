import unittest

from cart import total


class Total(unittest.TestCase):
    def test_ten_percent_off(self) -> None:
        self.assertEqual(total([600, 400], 10), 900)
