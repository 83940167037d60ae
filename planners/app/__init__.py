"""The command, the plots and the explorer. Nothing else imports from here."""
