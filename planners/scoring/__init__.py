"""Ground truth for any agent: exact scores, and regret while it learns."""
