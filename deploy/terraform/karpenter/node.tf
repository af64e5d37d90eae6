locals {
  has_node_role = var.create && var.create_node_iam_role
  node_role_arn = local.has_node_role ? aws_iam_role.node[0].arn : var.node_iam_role_arn
  node_name     = coalesce(var.node_iam_role_name, local.derived.node)
  profile_name  = coalesce(var.node_iam_role_name, local.derived.profile)

  # Each policy's name, with the account that owns it.
  node_policies = merge(
    { AmazonEKSWorkerNodePolicy = "aws", AmazonEC2ContainerRegistryPullOnly = "aws" },
    var.node_iam_role_attach_cni_policy && var.cluster_ip_family == "ipv4" ? { AmazonEKS_CNI_Policy = "aws" } : {},
    var.node_iam_role_attach_cni_policy && var.cluster_ip_family == "ipv6" ? { AmazonEKS_CNI_IPv6_Policy = local.account } : {},
  )
}

resource "aws_iam_role" "node" {
  count                = local.has_node_role ? 1 : 0
  name                 = var.node_iam_role_use_name_prefix ? null : local.node_name
  name_prefix          = var.node_iam_role_use_name_prefix ? "${local.node_name}-" : null
  path                 = var.node_iam_role_path
  description          = var.node_iam_role_description
  max_session_duration = var.node_iam_role_max_session_duration
  permissions_boundary = var.node_iam_role_permissions_boundary
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Sid = "EKSNodeAssumeRole", Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = data.aws_service_principal.ec2.name } }]
  })
  force_detach_policies = true
  tags                  = merge(var.tags, var.node_iam_role_tags)
  lifecycle {
    precondition {
      condition     = length(local.node_name) <= local.room.node
      error_message = "node_iam_role_name may have ${local.room.node} characters: IAM allows 64, and node_iam_role_use_name_prefix takes 27."
    }
  }
}

resource "aws_iam_role_policy_attachment" "node" {
  for_each   = { for name, owner in local.node_policies : name => owner if local.has_node_role }
  role       = aws_iam_role.node[0].name
  policy_arn = "arn:${local.partition}:iam::${each.value}:policy/${each.key}"
}

resource "aws_iam_role_policy_attachment" "node_additional" {
  for_each   = { for key, arn in var.node_iam_role_additional_policies : key => arn if local.has_node_role }
  role       = aws_iam_role.node[0].name
  policy_arn = each.value
}

resource "aws_eks_access_entry" "node" {
  count         = var.create && var.create_access_entry ? 1 : 0
  region        = var.region
  cluster_name  = var.cluster_name
  principal_arn = local.node_role_arn
  type          = var.access_entry_type
  tags          = var.tags
  # EKS refuses a role for its first seconds. The queue's policy takes longer than that.
  depends_on = [aws_sqs_queue_policy.this]
}

resource "aws_iam_instance_profile" "this" {
  count       = var.create && var.create_instance_profile ? 1 : 0
  name        = var.node_iam_role_use_name_prefix ? null : local.profile_name
  name_prefix = var.node_iam_role_use_name_prefix ? "${local.profile_name}-" : null
  path        = var.node_iam_role_path
  role        = local.has_node_role ? aws_iam_role.node[0].name : basename(var.node_iam_role_arn)
  tags        = merge(var.tags, var.node_iam_role_tags)
  lifecycle {
    precondition {
      condition     = length(local.profile_name) <= local.room.profile
      error_message = "node_iam_role_name may have ${local.room.profile} characters: IAM allows an instance profile 128, and node_iam_role_use_name_prefix takes 27."
    }
  }
}
