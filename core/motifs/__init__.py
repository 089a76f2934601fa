"""Cut motifs out of a sheet, and scatter them in a seamless tile."""
