# Every check that a plan can fail is failed here, twice over. infra_paste_test.go also runs this as a module.

locals {
  each = toset(["blue", "green"])
  name = "root"
}

resource "aws_kms_key" "this" {
  for_each   = local.each
  is_enabled = false
}

resource "aws_sqs_queue" "this" {
  for_each                  = local.each
  name                      = "${local.name}-${each.key}"
  kms_master_key_id         = aws_kms_key.this[each.key].arn
  delay_seconds             = 200
  message_retention_seconds = 60
  max_message_size          = 1024
}

data "aws_iam_policy_document" "this" {
  for_each = local.each
  statement {
    actions   = ["sqs:SendMessage"]
    resources = [aws_sqs_queue.this[each.key].url]
    principals {
      type        = "Service"
      identifiers = ["events.amazonaws.com"]
    }
  }
  statement {
    effect    = "Deny"
    actions   = ["sqs:ReceiveMessage"]
    resources = ["*"]
    principals {
      type        = "*"
      identifiers = ["*"]
    }
  }
  statement {
    actions   = ["sqs:PurgeQueue"]
    resources = ["*"]
    principals {
      type        = "*"
      identifiers = ["*"]
    }
  }
}

resource "aws_sqs_queue_policy" "this" {
  for_each  = local.each
  queue_url = aws_sqs_queue.this[each.key].url
  policy    = data.aws_iam_policy_document.this[each.key].json
}

resource "aws_cloudwatch_event_rule" "spot" {
  for_each       = local.each
  state          = "DISABLED"
  event_bus_name = "platform"
  event_pattern  = jsonencode({ source = ["aws.ec2"], detail_type = ["EC2 Spot Instance Interruption Warning"] })
}

resource "aws_cloudwatch_event_target" "spot" {
  for_each       = local.each
  event_bus_name = "platform"
  rule           = aws_cloudwatch_event_rule.spot[each.key].name
  arn            = aws_sqs_queue.this[each.key].url
  input_path     = "$.detail"
}

resource "aws_cloudwatch_event_rule" "health" {
  for_each      = local.each
  event_pattern = jsonencode({ source = ["aws.health"], detail-type = ["AWS Health Event"] })
}

resource "aws_cloudwatch_event_target" "health" {
  for_each = local.each
  rule     = aws_cloudwatch_event_rule.health[each.key].name
  arn      = aws_sqs_queue.this[each.key].arn
  role_arn = aws_iam_role.sender[each.key].arn
}

resource "aws_iam_role" "sender" {
  for_each           = local.each
  assume_role_policy = jsonencode({ Statement = [{ Effect = "Allow", Principal = { Service = "ec2.amazonaws.com" }, Action = "sts:AssumeRole" }] })
}

resource "aws_cloudwatch_event_rule" "state" {
  for_each      = local.each
  event_pattern = jsonencode({ source = ["aws.ec2"], detail-type = ["EC2 Instance State-change Notification"] })
}

resource "aws_cloudwatch_event_target" "state" {
  for_each = local.each
  rule     = aws_cloudwatch_event_rule.state[each.key].name
  arn      = aws_sns_topic.this[each.key].arn
}

resource "aws_sns_topic" "this" {
  for_each          = local.each
  kms_master_key_id = "alias/aws/sns"
}

resource "aws_sns_topic_subscription" "this" {
  for_each      = local.each
  topic_arn     = aws_sns_topic.this[each.key].arn
  protocol      = "sqs"
  endpoint      = aws_sqs_queue.this[each.key].arn
  filter_policy = jsonencode({ team = ["a"] })
}

module "reader" {
  source   = "./reader"
  for_each = local.each
  queue    = aws_sqs_queue.this[each.key].arn
  account  = each.key == "blue" ? "vacate" : "aws-node-termination-handler"
}

resource "aws_autoscaling_group" "this" {
  for_each             = merge({ for key in local.each : key => key }, { bare = "" })
  min_size             = 0
  max_size             = 1
  launch_configuration = "nodes"
}

resource "aws_autoscaling_lifecycle_hook" "this" {
  for_each                = local.each
  name                    = "drain"
  autoscaling_group_name  = aws_autoscaling_group.this[each.key].name
  lifecycle_transition    = "autoscaling:EC2_INSTANCE_TERMINATING"
  notification_target_arn = each.key == "blue" ? aws_sqs_queue.this[each.key].arn : null
}

# Pipelines that have hardly begun.
resource "aws_sqs_queue" "begun" {
  for_each          = toset(["a-b", "a_b"])
  name              = "${local.name}-${each.key}.fifo"
  fifo_queue        = true
  kms_master_key_id = "alias/aws/sqs"
}

resource "aws_cloudwatch_event_rule" "begun" {
  for_each      = toset(["a-b", "a_b"])
  event_pattern = jsonencode({ source = ["aws.ec2", "aws.health"], detail-type = [{ prefix = "" }, "EC2 Spot Instance Interruption Warning"] })
}
