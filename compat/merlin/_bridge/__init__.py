"""What every package of this distribution shares. It is not for users."""
