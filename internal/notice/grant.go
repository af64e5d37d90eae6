package notice

// Scope is the narrowest thing to which IAM lets some actions be limited.
type Scope string

// The scopes.
const (
	OnQueue  Scope = "queue"
	InRegion Scope = "region"
	OnGroups Scope = "groups"
	OnKey    Scope = "key"
)

// Grant is one statement of the controller's IAM policy.
type Grant struct {
	Sid     string   `json:"sid"`
	Scope   Scope    `json:"scope"`
	Actions []string `json:"actions"`
}

// Grants lists all that a controller needs in AWS to handle the catalogue.
func Grants() []Grant {
	return []Grant{
		{"TakeNotices", OnQueue, []string{"sqs:DeleteMessage", "sqs:GetQueueUrl", "sqs:ReceiveMessage"}},
		{"Look", InRegion, []string{"autoscaling:DescribeAutoScalingInstances", "autoscaling:DescribeLifecycleHooks", "ec2:DescribeInstances"}},
		{"LookFurther", InRegion, []string{
			"autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeScalingActivities", "ec2:DescribeInstanceStatus",
			"elasticloadbalancing:DescribeTargetGroups", "elasticloadbalancing:DescribeTargetHealth",
		}},
		{"AnswerHooks", OnGroups, []string{"autoscaling:CompleteLifecycleAction", "autoscaling:RecordLifecycleActionHeartbeat"}},
		{"DecryptNotices", OnKey, []string{"kms:Decrypt"}},
	}
}
