variable "create" {
  description = "False leaves the module empty."
  type        = bool
  default     = true
}

variable "cluster_name" {
  description = "The EKS cluster that Karpenter runs in."
  type        = string
  default     = ""
  validation {
    condition     = can(regex("^([0-9A-Za-z][0-9A-Za-z_-]{0,99})?$", var.cluster_name))
    error_message = "A cluster name has 1 to 100 letters, digits, hyphens and underscores, and begins with a letter or a digit."
  }
}

variable "region" {
  description = "The cluster's region, if it is not the provider's."
  type        = string
  default     = null
}

variable "tags" {
  description = "Tags for all that can be tagged."
  type        = map(string)
  default     = {}
}

# The controller's role

variable "create_iam_role" {
  description = "Make the controller's role and its policies."
  type        = bool
  default     = true
}

variable "iam_role_name" {
  description = "The role's name."
  type        = string
  default     = "KarpenterController"
}

variable "iam_role_use_name_prefix" {
  description = "Add a unique ending to the role's name."
  type        = bool
  default     = true
}

variable "iam_role_path" {
  description = "The role's path."
  type        = string
  default     = "/"
}

variable "iam_role_description" {
  description = "The role's description."
  type        = string
  default     = "Karpenter controller IAM role"
}

variable "iam_role_max_session_duration" {
  description = "The most seconds that the role's credentials last."
  type        = number
  default     = null
}

variable "iam_role_permissions_boundary_arn" {
  description = "The role's permissions boundary."
  type        = string
  default     = null
}

variable "iam_role_tags" {
  description = "Further tags for the role."
  type        = map(string)
  default     = {}
}

variable "iam_role_source_assume_policy_documents" {
  description = "Trust policies to merge in, such as one for IRSA."
  type        = list(string)
  default     = []
}

variable "iam_role_override_assume_policy_documents" {
  description = "Trust policies whose statements replace those of the same Sid. Ours is PodIdentity."
  type        = list(string)
  default     = []
}

variable "iam_role_policies" {
  description = "The ARNs of further policies to attach, under keys of your choice."
  type        = map(string)
  default     = {}
}

variable "enable_inline_policy" {
  description = "Keep every statement in the inline policy, and make no managed one."
  type        = bool
  default     = false
}

variable "iam_policy_name" {
  description = "The policies' name."
  type        = string
  default     = "KarpenterController"
}

variable "iam_policy_use_name_prefix" {
  description = "Add a unique ending to the policies' name."
  type        = bool
  default     = true
}

variable "iam_policy_path" {
  description = "The managed policy's path."
  type        = string
  default     = "/"
}

variable "iam_policy_description" {
  description = "The managed policy's description."
  type        = string
  default     = "Karpenter controller IAM policy"
}

variable "iam_policy_statements" {
  description = "Further statements for the inline policy."
  type = list(object({
    sid            = optional(string)
    effect         = optional(string)
    actions        = optional(list(string))
    not_actions    = optional(list(string))
    resources      = optional(list(string))
    not_resources  = optional(list(string))
    principals     = optional(list(object({ type = string, identifiers = list(string) })))
    not_principals = optional(list(object({ type = string, identifiers = list(string) })))
    condition      = optional(list(object({ test = string, variable = string, values = list(string) })))
  }))
  default = null
}

variable "ami_id_ssm_parameter_arns" {
  description = "The SSM parameters that the controller may read, in place of AWS's public ones."
  type        = list(string)
  default     = []
}

variable "create_pod_identity_association" {
  description = "Tie the role to the service account through Pod Identity."
  type        = bool
  default     = true
}

variable "namespace" {
  description = "Karpenter's namespace."
  type        = string
  default     = "kube-system"
}

variable "service_account" {
  description = "Karpenter's service account."
  type        = string
  default     = "karpenter"
}

# The queue

variable "enable_spot_termination" {
  description = "Make the queue and the rules that feed it."
  type        = bool
  default     = true
}

variable "queue_name" {
  description = "The queue's name, if not Karpenter- and the cluster's."
  type        = string
  default     = null
  validation {
    condition     = var.queue_name == null || can(regex("^[\\w-]{1,80}$", var.queue_name))
    error_message = "A queue's name has 1 to 80 letters, digits, hyphens and underscores. It cannot be a FIFO queue."
  }
}

variable "queue_managed_sse_enabled" {
  description = "Ask for SQS's own encryption. A customer key takes its place."
  type        = bool
  default     = true
}

variable "queue_kms_master_key_id" {
  description = "The id, ARN or alias of a customer key. Add the output queue_kms_key_policy_statement to its policy."
  type        = string
  default     = null
  validation {
    condition     = !can(regex("alias/aws/", var.queue_kms_master_key_id))
    error_message = "EventBridge cannot use a key that AWS manages, such as alias/aws/sqs. Without a key, SQS's own encryption works."
  }
}

variable "queue_kms_data_key_reuse_period_seconds" {
  description = "The seconds for which SQS keeps a data key."
  type        = number
  default     = null
}

variable "queue_policy_statements" {
  description = "Further statements for the queue's policy, by Sid. Each needs its own resources."
  type = map(object({
    sid            = optional(string)
    effect         = optional(string)
    actions        = optional(list(string))
    not_actions    = optional(list(string))
    resources      = optional(list(string))
    not_resources  = optional(list(string))
    principals     = optional(list(object({ type = string, identifiers = list(string) })))
    not_principals = optional(list(object({ type = string, identifiers = list(string) })))
    condition      = optional(list(object({ test = string, variable = string, values = list(string) })))
  }))
  default = null
}

variable "rule_name_prefix" {
  description = "What the rules' names begin with."
  type        = string
  default     = "Karpenter"
  validation {
    condition     = can(regex("^[\\w.-]{0,18}$", var.rule_name_prefix))
    error_message = "A rule's name has 64 characters, which leaves this prefix 18 letters, digits, dots, hyphens and underscores."
  }
}

# The nodes' role

variable "create_node_iam_role" {
  description = "Make the nodes' role."
  type        = bool
  default     = true
}

variable "node_iam_role_arn" {
  description = "The nodes' role, if it is not made here."
  type        = string
  default     = null
}

variable "node_iam_role_name" {
  description = "The name of the role and the instance profile, if not Karpenter- and the cluster's."
  type        = string
  default     = null
}

variable "node_iam_role_use_name_prefix" {
  description = "Add a unique ending to that name."
  type        = bool
  default     = true
}

variable "node_iam_role_path" {
  description = "The path of the role and the instance profile."
  type        = string
  default     = "/"
}

variable "node_iam_role_description" {
  description = "The role's description."
  type        = string
  default     = null
}

variable "node_iam_role_max_session_duration" {
  description = "The most seconds that the role's credentials last."
  type        = number
  default     = null
}

variable "node_iam_role_permissions_boundary" {
  description = "The ARN of the role's permissions boundary."
  type        = string
  default     = null
}

variable "node_iam_role_attach_cni_policy" {
  description = "Attach the VPC CNI's policy."
  type        = bool
  default     = true
}

variable "cluster_ip_family" {
  description = "ipv4 or ipv6. For ipv6, the account must have a policy named AmazonEKS_CNI_IPv6_Policy."
  type        = string
  default     = "ipv4"
}

variable "node_iam_role_additional_policies" {
  description = "The ARNs of further policies to attach, under keys of your choice."
  type        = map(string)
  default     = {}
}

variable "node_iam_role_tags" {
  description = "Further tags for the role and the instance profile."
  type        = map(string)
  default     = {}
}

variable "create_access_entry" {
  description = "Let the nodes' role join the cluster."
  type        = bool
  default     = true
}

variable "access_entry_type" {
  description = "EC2_LINUX, EC2_WINDOWS or FARGATE_LINUX."
  type        = string
  default     = "EC2_LINUX"
}

variable "create_instance_profile" {
  description = "Make an instance profile, for a Karpenter that cannot reach IAM to make its own."
  type        = bool
  default     = false
}
