"""What every layer hands to the next: events, blocks, frames, options and errors."""
