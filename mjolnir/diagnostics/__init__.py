"""What a bug report needs. `mj` uses this with no daemon."""
