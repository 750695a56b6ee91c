"""`redproof verify`: build the wheel, check it in a clean environment, and write a receipt.

- A stage works in a copy of the sources, and runs every command through its `Work`, which keeps
  the deadline and hides secrets. It passes only if it ran something and found nothing.
- A run that cannot start deletes nothing, and one that ends early leaves no receipt.
"""
