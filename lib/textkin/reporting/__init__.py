"""What people read: progress while a job runs, and a summary when it ends."""
