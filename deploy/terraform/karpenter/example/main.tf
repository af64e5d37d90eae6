variable "cluster_name" {
  type = string
}

module "karpenter" {
  source = "./.."

  cluster_name = var.cluster_name
  node_iam_role_additional_policies = {
    ssm = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"
  }
}

# For settings.interruptionQueue in Karpenter's chart.
output "queue_name" {
  value = module.karpenter.queue_name
}

# For spec.role in an EC2NodeClass.
output "node_role" {
  value = module.karpenter.node_iam_role_name
}
