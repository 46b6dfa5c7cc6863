"""The look and the marks that the figures of reports, fits and plans share."""
