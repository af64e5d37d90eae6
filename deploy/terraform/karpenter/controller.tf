locals {
  has_role = var.create && var.create_iam_role
}

data "aws_iam_policy_document" "trust" {
  source_policy_documents   = var.iam_role_source_assume_policy_documents
  override_policy_documents = var.iam_role_override_assume_policy_documents
  statement {
    sid     = "PodIdentity"
    actions = ["sts:AssumeRole", "sts:TagSession"]
    principals {
      type        = "Service"
      identifiers = ["pods.eks.amazonaws.com"]
    }
  }
}

resource "aws_iam_role" "controller" {
  count                 = local.has_role ? 1 : 0
  name                  = var.iam_role_use_name_prefix ? null : var.iam_role_name
  name_prefix           = var.iam_role_use_name_prefix ? "${var.iam_role_name}-" : null
  path                  = var.iam_role_path
  description           = var.iam_role_description
  max_session_duration  = var.iam_role_max_session_duration
  permissions_boundary  = var.iam_role_permissions_boundary_arn
  assume_role_policy    = data.aws_iam_policy_document.trust.json
  force_detach_policies = true
  tags                  = merge(var.tags, var.iam_role_tags)
  lifecycle {
    precondition {
      condition     = var.cluster_name != ""
      error_message = "Set cluster_name: the controller's permissions are limited to what is tagged with it."
    }
    precondition {
      condition     = length(var.iam_role_name) <= local.room.role
      error_message = "iam_role_name may have ${local.room.role} characters: IAM allows 64, and iam_role_use_name_prefix takes 27."
    }
    precondition {
      condition     = length(var.iam_policy_name) <= local.room.policy
      error_message = "iam_policy_name may have ${local.room.policy} characters: IAM allows 128, and iam_policy_use_name_prefix takes 27."
    }
  }
}

resource "aws_iam_role_policy_attachment" "controller_additional" {
  for_each   = { for key, arn in var.iam_role_policies : key => arn if local.has_role }
  role       = aws_iam_role.controller[0].name
  policy_arn = each.value
}

resource "aws_eks_pod_identity_association" "karpenter" {
  count           = local.has_role && var.create_pod_identity_association ? 1 : 0
  region          = var.region
  cluster_name    = var.cluster_name
  namespace       = var.namespace
  service_account = var.service_account
  role_arn        = aws_iam_role.controller[0].arn
  tags            = var.tags
}
