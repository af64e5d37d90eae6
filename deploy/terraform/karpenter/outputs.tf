output "iam_role_name" {
  description = "The name of the controller's role."
  value       = one(aws_iam_role.controller[*].name)
}

output "iam_role_arn" {
  description = "The ARN of the controller's role."
  value       = one(aws_iam_role.controller[*].arn)
}

output "iam_role_unique_id" {
  description = "The unique id of the controller's role."
  value       = one(aws_iam_role.controller[*].unique_id)
}

output "queue_name" {
  description = "The queue's name."
  value       = one(aws_sqs_queue.this[*].name)
}

output "queue_arn" {
  description = "The queue's ARN."
  value       = one(aws_sqs_queue.this[*].arn)
}

output "queue_url" {
  description = "The queue's URL."
  value       = one(aws_sqs_queue.this[*].url)
}

output "queue_kms_key_policy_statement" {
  description = "What the policy of queue_kms_master_key_id must hold, as JSON."
  value       = jsonencode(local.catalogue.key_statement)
}

output "event_rules" {
  description = "The rules, by key."
  value       = aws_cloudwatch_event_rule.this
}

output "node_iam_role_name" {
  description = "The name of the nodes' role, if it is made here."
  value       = one(aws_iam_role.node[*].name)
}

output "node_iam_role_arn" {
  description = "The ARN of the nodes' role."
  value       = local.node_role_arn
}

output "node_iam_role_unique_id" {
  description = "The unique id of the nodes' role, if it is made here."
  value       = one(aws_iam_role.node[*].unique_id)
}

output "node_access_entry_arn" {
  description = "The ARN of the nodes' access entry."
  value       = one(aws_eks_access_entry.node[*].access_entry_arn)
}

output "instance_profile_arn" {
  description = "The instance profile's ARN."
  value       = one(aws_iam_instance_profile.this[*].arn)
}

output "instance_profile_id" {
  description = "The instance profile's id."
  value       = one(aws_iam_instance_profile.this[*].id)
}

output "instance_profile_name" {
  description = "The instance profile's name."
  value       = one(aws_iam_instance_profile.this[*].name)
}

output "instance_profile_unique" {
  description = "The instance profile's unique id."
  value       = one(aws_iam_instance_profile.this[*].unique_id)
}

output "namespace" {
  description = "Karpenter's namespace."
  value       = var.namespace
}

output "service_account" {
  description = "Karpenter's service account."
  value       = var.service_account
}
