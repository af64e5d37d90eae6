# Together the statements outgrow a managed policy's 6,144 characters. Those for launching are in the managed policy,
# and the rest inline, where there is room for 10,240.

locals {
  has_managed_policy = local.has_role && !var.enable_inline_policy
  # The validation of cluster_name leaves it nothing that JSON or IAM would read as more than text.
  documents = { for name in ["launch", "support"] : name => templatefile("${path.module}/policies/${name}.json", {
    ClusterName = var.cluster_name, Partition = local.partition, Region = local.region, Account = local.account
  }) }

  # IAM grants nothing on an alias, but can ask for a key that has it.
  key       = coalesce(var.queue_kms_master_key_id, "none")
  key_alias = regexall("alias/.+", local.key)
  keys_arn  = startswith(local.key, "arn:") ? regex("^(?:[^:]*:){5}", local.key) : "arn:${local.partition}:kms:${local.region}:${local.account}:"
  key_arn   = "${local.keys_arn}key/${length(local.key_alias) > 0 ? "*" : basename(local.key)}"
}

data "aws_iam_policy_document" "inline" {
  count                   = local.has_role ? 1 : 0
  source_policy_documents = concat(var.enable_inline_policy ? [local.documents.launch] : [], [local.documents.support])

  statement {
    sid       = "AllowSSMReadActions"
    actions   = ["ssm:GetParameter"]
    resources = coalescelist(var.ami_id_ssm_parameter_arns, ["arn:${local.partition}:ssm:${local.region}::parameter/aws/service/*"])
  }

  statement {
    sid       = "AllowPassingInstanceRole"
    actions   = ["iam:PassRole"]
    resources = [local.node_role_arn]
    condition {
      test     = "StringEquals"
      variable = "iam:PassedToService"
      values   = distinct([data.aws_service_principal.ec2.name, "ec2.amazonaws.com"])
    }
  }

  dynamic "statement" {
    for_each = local.has_queue ? [local.queue_arn] : []
    content {
      sid       = "AllowInterruptionQueueActions"
      actions   = ["sqs:DeleteMessage", "sqs:GetQueueUrl", "sqs:ReceiveMessage"]
      resources = [statement.value]
    }
  }

  dynamic "statement" {
    for_each = local.has_queue && local.has_key ? [local.key_arn] : []
    content {
      sid       = "AllowInterruptionQueueDecryption"
      actions   = ["kms:Decrypt"]
      resources = [statement.value]
      dynamic "condition" {
        for_each = local.key_alias
        content {
          test     = "ForAnyValue:StringEquals"
          variable = "kms:ResourceAliases"
          values   = [condition.value]
        }
      }
    }
  }

  dynamic "statement" {
    for_each = coalesce(var.iam_policy_statements, [])
    content {
      sid           = statement.value.sid
      effect        = statement.value.effect
      actions       = statement.value.actions
      not_actions   = statement.value.not_actions
      resources     = statement.value.resources
      not_resources = statement.value.not_resources
      dynamic "principals" {
        for_each = coalesce(statement.value.principals, [])
        content {
          type        = principals.value.type
          identifiers = principals.value.identifiers
        }
      }
      dynamic "not_principals" {
        for_each = coalesce(statement.value.not_principals, [])
        content {
          type        = not_principals.value.type
          identifiers = not_principals.value.identifiers
        }
      }
      dynamic "condition" {
        for_each = coalesce(statement.value.condition, [])
        content {
          test     = condition.value.test
          variable = condition.value.variable
          values   = condition.value.values
        }
      }
    }
  }

  lifecycle {
    precondition {
      condition     = var.create_node_iam_role || var.node_iam_role_arn != null
      error_message = "Set node_iam_role_arn or create_node_iam_role: the controller must be allowed to pass the nodes' role."
    }
  }
}

resource "aws_iam_role_policy" "controller" {
  count       = local.has_role ? 1 : 0
  name        = var.iam_policy_use_name_prefix ? null : var.iam_policy_name
  name_prefix = var.iam_policy_use_name_prefix ? "${var.iam_policy_name}-" : null
  role        = aws_iam_role.controller[0].name
  policy      = data.aws_iam_policy_document.inline[0].minified_json
  lifecycle {
    precondition {
      condition     = length(data.aws_iam_policy_document.inline[0].minified_json) <= 10240
      error_message = "iam_policy_statements take the inline policy past IAM's 10,240 characters. Move some into a policy of your own, and list it in iam_role_policies."
    }
  }
}

resource "aws_iam_policy" "controller" {
  count       = local.has_managed_policy ? 1 : 0
  name        = var.iam_policy_use_name_prefix ? null : var.iam_policy_name
  name_prefix = var.iam_policy_use_name_prefix ? "${var.iam_policy_name}-" : null
  path        = var.iam_policy_path
  description = var.iam_policy_description
  policy      = jsonencode(jsondecode(local.documents.launch))
  tags        = var.tags
  # A policy that held every statement gives none up before the inline one has them.
  depends_on = [aws_iam_role_policy.controller]
}

resource "aws_iam_role_policy_attachment" "controller" {
  count      = local.has_managed_policy ? 1 : 0
  role       = aws_iam_role.controller[0].name
  policy_arn = aws_iam_policy.controller[0].arn
}
