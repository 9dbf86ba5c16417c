"""The shapes on which the kernels and their callers agree."""

PANEL = 64  # outputs whose weights lie together, one input after another
ROWS = 6  # with four vectors of sums each, they fill 24 of AVX-512's 32 registers
BLOCK = 16  # slots whose keys lie together, one channel after another
STEP = 4  # the most blocks that are scored at once
