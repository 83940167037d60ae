"""The command, the explorer and the game. Nothing else imports from here."""
