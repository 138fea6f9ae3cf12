"""Reading any source the same way: fragments give blocks, and jobs accumulate them."""
