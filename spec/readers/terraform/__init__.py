"""Step Functions machines in Terraform."""
