data "aws_partition" "this" {}
data "aws_caller_identity" "this" {}

data "aws_region" "this" {
  region = var.region
}

data "aws_service_principal" "ec2" {
  service_name = "ec2"
}

locals {
  catalogue = jsondecode(file("${path.module}/catalogue.json"))

  partition = data.aws_partition.this.partition
  region    = data.aws_region.this.region
  account   = data.aws_caller_identity.this.account_id

  # The room for a name, by whether the provider then adds a hyphen and 26 characters.
  room = {
    queue   = 80
    role    = var.iam_role_use_name_prefix ? 37 : 64
    policy  = var.iam_policy_use_name_prefix ? 101 : 128
    node    = var.node_iam_role_use_name_prefix ? 37 : 64
    profile = var.node_iam_role_use_name_prefix ? 101 : 128
  }
  # A name is shortened only where it does not fit, since a new name replaces its resource.
  full_name = "Karpenter-${var.cluster_name}"
  derived = { for use, room in local.room : use => (
    length(local.full_name) <= room ? local.full_name : "${substr(local.full_name, 0, room - 9)}-${substr(sha256(var.cluster_name), 0, 8)}"
  ) }
}
