"""What every layer needs: ids, times, checks, the disk cache, kernels and progress bars."""
