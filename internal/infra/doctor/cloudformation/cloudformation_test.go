package cloudformation_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vacate/vacate/internal/core/notice"
	"github.com/vacate/vacate/internal/infra/doctor"
	"github.com/vacate/vacate/internal/infra/doctor/cloudformation"
)

// senders warns of nearly every queue, and has its own test.
const senders = "queue-senders"

func read(tb testing.TB, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

// examine takes parameters as NAME=VALUE, between spaces.
func examine(text, parameters string) (doctor.Report, error) {
	given := map[string]string{}
	for _, p := range strings.Fields(parameters) {
		name, value, _ := strings.Cut(p, "=")
		given[name] = value
	}
	m, err := cloudformation.Read([]byte(text), given, "", "")
	if err != nil {
		return doctor.Report{}, err
	}
	return doctor.Examine(m)
}

func expect(t *testing.T, text, parameters, want string) doctor.Report {
	t.Helper()
	report, err := examine(text, parameters)
	var got []string
	for _, r := range report.Results {
		if r.Status != doctor.OK && r.Check != senders {
			got = append(got, r.Check+"="+string(r.Status))
		}
	}
	if err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %v, %v; want %q\n%s", got, err, want, report.Text(false))
	}
	return report
}

func edit(t *testing.T, text, old, replacement string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("the template lacks %q", old)
	}
	return strings.Replace(text, old, replacement, 1)
}

func TestOneChangeGivesOneFinding(t *testing.T) {
	const lost, deny = " coverage=warning", "          - {Effect: Deny, Action: sqs:ReceiveMessage, Resource: '*', "
	healthy := read(t, "testdata/healthy.yaml")
	for _, c := range []struct{ old, replacement, parameters, want string }{
		{},
		{parameters: "Cluster=prod AWS::StackName=nodes"},
		{parameters: "Stage=test", want: "queue-delay=failed" + lost},
		{parameters: "Stage=dormant", want: "rule-exists=failed" + lost},
		{old: ", Default: prod", want: "queue-delay=unknown input-known=unknown coverage=unknown"},
		{old: "${Cluster}-spot", replacement: "${Cluster}_spot", want: "queue-policy=failed" + lost},
		{old: "${Cluster}-spot", replacement: "spot-notices", want: "queue-policy=unknown coverage=unknown"},
		{old: "                  - !GetAtt Rest.Arn\n", parameters: "Cluster=prod AWS::StackName=nodes", want: "queue-policy=failed" + lost},
		{old: "!GetAtt Rest.Arn", replacement: "!ImportValue rule", want: "queue-policy=unknown coverage=unknown"},
		{old: `["aws.ec2"], "detail-type"`, replacement: `["aws.ec2"], "detailType"`, want: "rule-pattern=failed" + lost},
		{old: `["aws.ec2"], "detail`, replacement: `"aws.ec2", "detail`, want: "rule-pattern=failed" + lost},
		{old: "Instance Interruption Warning", replacement: "*", want: "rule-pattern=failed" + lost},
		{old: "aws.ec2,aws.health", replacement: "aws.ec2", want: "rule-pattern=failed" + lost},
		{old: ", AWS Health Event", want: "rule-exists=warning" + lost},
		{old: "      Name: !Sub", replacement: "      State: DISABLED\n      Name: !Sub", want: "rule-enabled=failed" + lost},
		{old: "      Name: !Sub", replacement: "      EventBusName: platform\n      Name: !Sub", want: "rule-bus=failed" + lost},
		{old: "      Targets: *targets\n", want: "rule-target=failed" + lost},
		{old: ", sns.amazonaws.com]", replacement: "]", want: "queue-key=failed" + lost},
		{old: "KmsMasterKeyId: !Ref Key", replacement: "KmsMasterKeyId: !ImportValue key", want: "queue-key=unknown reader-key=unknown coverage=unknown"},
		{old: "KmsMasterKeyId: !Ref Key", replacement: "SqsManagedSseEnabled: true"},
		{old: "Action: kms:Decrypt,", replacement: "Action: kms:Encrypt,", want: "reader-key=failed" + lost},
		{old: ", sqs:DeleteMessage", want: "reader-permissions=failed"},
		{old: "autoscaling:CompleteLifecycleAction", replacement: "ec2:DescribeInstances", want: "reader-permissions=warning"},
		{old: "      ManagedPolicyArns: [!Ref", replacement: "      PermissionsBoundary: theirs\n      ManagedPolicyArns: [!Ref", want: "reader-permissions=unknown reader-key=unknown"},
		{old: "          - <<:", replacement: deny + "Principal: {AWS: !Ref 'AWS::AccountId'}}\n          - <<:", want: "reader-permissions=failed" + lost},
		{old: "          - <<:", replacement: deny + "Principal: '*', Condition: {StringNotEquals: {'aws:SourceVpce': v}}}\n          - <<:", want: "reader-permissions=unknown"},
		{old: "  Read:\n", replacement: "  Own: {Type: 'AWS::IAM::Role'}\n  Tie: {Type: 'AWS::EKS::PodIdentityAssociation', Properties: {ServiceAccount: vacate, RoleArn: !GetAtt Own.Arn}}\n  Read:\n",
			want: "reader-permissions=failed reader-key=failed" + lost},
		{old: "[!Ref Read, ", replacement: "["},
		{old: "{Id: queue, Arn: !GetAtt Queue.Arn}", replacement: "{Id: queue, Arn: !Ref Queue}", want: "rule-target=failed rule-target=failed" + lost},
		{old: "      Policies:\n", replacement: "      ManagedPolicyArns: [arn:aws:iam::aws:policy/service-role/AutoScalingNotificationAccessRole]\n      Unused:\n"},
		{old: "Action: sns:Publish", replacement: "Action: sqs:SendMessage", want: "hook-role=failed" + lost},
		{old: "[{Protocol: sqs, Endpoint: !GetAtt Queue.Arn}]", replacement: "[]", want: "topic-subscription=failed" + lost},
		{old: ", NotificationTargetARN: !Ref Topic", want: "hook-delivery=failed" + lost},
		{old: "INSTANCE_TERMINATING", replacement: "INSTANCE_LAUNCHING", want: "coverage=warning"},
		{old: "  Spot:\n", replacement: "  Rival:\n    Type: AWS::SQS::QueuePolicy\n    Properties: {Queues: [!Ref Queue], PolicyDocument: {Statement: []}}\n  Spot:\n",
			want: "queue-policy=failed queue-policy=failed" + lost},
		{old: "  Spot:\n", replacement: "  Twin:\n    Type: AWS::Events::Rule\n    Properties: {State: DISABLED, Name: !Sub '${Cluster}-2', EventPattern: {source: [aws.health]}, " +
			"Targets: [{Id: q, Arn: !GetAtt Queue.Arn}]}\n  Spot:\n", want: "rule-enabled=warning"},
	} {
		t.Run(c.want+" "+c.parameters+" "+c.replacement, func(t *testing.T) { expect(t, edit(t, healthy, c.old, c.replacement), c.parameters, c.want) })
	}
}

func TestTheRealReaderIsJudged(t *testing.T) {
	const pipeline = `Resources:
  Queue: {Type: "AWS::SQS::Queue"}
  Rule: {Type: "AWS::Events::Rule", Properties: {EventPattern: {source: [aws.ec2, aws.health]}, Targets: [{Arn: !GetAtt Queue.Arn}]}}
  Boundary: {Type: "AWS::IAM::ManagedPolicy", Properties: {PolicyDocument: {Statement: {Effect: Allow, Action: "%s", Resource: "*"}}}}
  Policy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument: {Statement: [{Effect: Allow, Principal: {Service: events.amazonaws.com}, Action: "sqs:*", Resource: "*"}, %s]}
  Role:
    Type: AWS::IAM::Role
    Properties: {RoleName: %s, AssumeRolePolicyDocument: {Statement: {Effect: Allow, Principal: {Service: %s.amazonaws.com}}}, %s}
`
	const (
		byARN    = `{Effect: Allow, Principal: {AWS: !GetAtt Role.Arn}, Action: "sqs:*", Resource: "*"}`
		toAll    = `{Effect: Allow, Principal: "*", Action: "sqs:*", Resource: "*", Condition: {ArnEquals: {"aws:PrincipalArn": !GetAtt Role.Arn}}}`
		others   = `, {Effect: Deny, NotPrincipal: {AWS: !GetAtt Role.Arn}, Action: "sqs:ReceiveMessage", Resource: "*"}`
		bounded  = "PermissionsBoundary: !Ref Boundary"
		failed   = "reader-permissions=failed"
		works    = "delivery works"
		noReader = "its reader was not seen"
	)
	for _, c := range []struct{ boundary, statement, name, trusts, more, want, verdict string }{
		{name: "KarpenterController", trusts: "pods.eks", want: failed},
		{name: "KarpenterNode", trusts: "ec2", verdict: noReader},
		{name: "ebs-csi", trusts: "pods.eks", verdict: noReader},
		{name: "karpenter", trusts: "pods.eks", statement: byARN + others, verdict: works},
		{name: "karpenter", trusts: "pods.eks", statement: byARN, more: bounded, boundary: "sqs:*", verdict: works},
		{name: "karpenter", trusts: "pods.eks", statement: byARN, more: bounded, boundary: "ec2:*", want: failed},
		{name: "karpenter", trusts: "pods.eks", statement: toAll, more: bounded, boundary: "ec2:*", verdict: works},
		{name: "karpenter", trusts: "pods.eks", statement: byARN + others, more: bounded, boundary: "sqs:*", want: failed},
	} {
		report := expect(t, fmt.Sprintf(pipeline, c.boundary, c.statement, c.name, c.trusts, c.more), "", c.want)
		if !strings.Contains(report.Summary(), c.verdict) {
			t.Errorf("%+v: %s", c, report.Summary())
		}
	}
}

func TestEveryQueueThatIsMeantForNoticesIsJudged(t *testing.T) {
	const (
		spot   = `{Type: "AWS::Events::Rule", Properties: {EventPattern: {detail-type: [EC2 Spot Instance Interruption Warning]}}}`
		queue  = "  Other: {Type: 'AWS::SQS::Queue', Properties: {QueueName: %s}}\n"
		policy = "  Its: {Type: 'AWS::SQS::QueuePolicy', Properties: {Queues: [!Ref Other], PolicyDocument: {Statement: " +
			"{Effect: Allow, Principal: {Service: %s.amazonaws.com}, Action: 'sqs:SendMessage', Resource: '*'}}}}\n"
		noRules = "rule-exists=failed rule-exists=warning"
	)
	healthy := read(t, "testdata/healthy.yaml")
	expect(t, "Resources:\n"+fmt.Sprintf(queue+policy, "any", "events"), "", noRules)
	expect(t, "Resources:\n"+fmt.Sprintf(queue+policy, "any", "ec2"), "", noRules+" queue-policy=failed")
	expect(t, healthy+fmt.Sprintf(queue+policy, "orders", "events"), "", "")
	expect(t, healthy+fmt.Sprintf(queue+policy, "karpenter-green", "events"), "", noRules)
	expect(t, healthy+fmt.Sprintf(queue+policy, "karpenter-dlq", "events"), "", "")
	expect(t, healthy+fmt.Sprintf(queue, "green")+"  OtherRule: "+spot, "", "rule-exists=warning rule-target=failed queue-policy=failed")
	expect(t, healthy+fmt.Sprintf(queue, "orders")+"  Leftover: "+spot, "", "rule-target=warning")
}

func TestAQueueThatAnyoneMaySendToGetsADenyThatSparesItsSenders(t *testing.T) {
	judged := func(text, want string) doctor.Result {
		t.Helper()
		results := expect(t, text, "", want).Results
		return results[slices.IndexFunc(results, func(r doctor.Result) bool { return r.Check == senders })]
	}
	byTopic := read(t, "testdata/healthy.yaml")
	byRole := strings.NewReplacer("NotificationTargetARN: !Ref Topic", "NotificationTargetARN: !GetAtt Queue.Arn",
		"Action: sns:Publish, Resource: !Ref Topic", "Action: [sqs:*, kms:*], Resource: '*'").Replace(byTopic)
	for _, text := range []string{byTopic, byRole} {
		found := judged(text, "")
		mended := edit(t, text, "          - <<:", "          "+strings.ReplaceAll(found.Fix, "\n", "\n          ")+"\n          - <<:")
		if after := judged(mended, ""); found.Status != doctor.Warning || after.Status != doctor.OK {
			t.Errorf("got %+v, and then %+v", found, after)
		}
	}
	for _, ours := range []string{"pipeline", "karpenter"} {
		if found := judged(read(t, "../../../../deploy/cloudformation/"+ours+".yaml"), ""); found.Status != doctor.OK {
			t.Errorf("%s: %+v", ours, found)
		}
	}
}

func TestATargetThatIsNotKnownIsUnknownAndNotAbsent(t *testing.T) {
	// The escapes are JSON's alone.
	const text = `{"Description": "a\/b \ud83d\ude00", "Resources": {"R": {"Type": "AWS::Events::Rule", "Properties": {"State": "DISABLED",
		"EventPattern": {"detail-type": ["EC2 Spot Instance Interruption Warning"]}, "Targets": [{"Arn": {"Fn::ImportValue": "queue"}}]}}}}`
	expect(t, text, "", "rule-exists=unknown rule-enabled=failed rule-target=unknown queue-policy=unknown queue-key=unknown queue-fifo=unknown queue-delay=unknown queue-retention=unknown")
}

func TestOurTemplatesPass(t *testing.T) {
	pipeline := read(t, "../../../../deploy/cloudformation/pipeline.yaml")
	for _, parameters := range []string{"", "Group1=a Group7=b LaunchHooks=true Key=create", "Name=n ClusterName=c Identity=irsa OIDCIssuer=example ExistingRole=r"} {
		expect(t, pipeline, parameters, "")
	}
	expect(t, read(t, "../../../../deploy/cloudformation/karpenter.yaml"), "", "")
}

func TestATaggedGroupIsLeftToAControllerThatMayHookIt(t *testing.T) {
	text := edit(t, read(t, "../../../../deploy/cloudformation/pipeline.yaml"), "\nResources:\n",
		"\nResources:\n  Workers: {Type: 'AWS::AutoScaling::AutoScalingGroup', Properties: {Tags: [{Key: kubernetes.io/cluster/c}]}}\n")
	expect(t, text, "ClusterName=c", "")
	expect(t, text, "ClusterName=c AddHooks=false", "coverage=warning")
	expect(t, edit(t, text, "Key: kubernetes.io/cluster/c", "Key: team"), "ClusterName=c", "coverage=warning")
}

func TestAPipelineFromBeforeTheOptionalGrantOnlyWarns(t *testing.T) {
	text := edit(t, read(t, "../../../../deploy/cloudformation/pipeline.yaml"), `,"Capacity Block Reservation Expiration Warning","Capacity Block Expiration Warning"`, "")
	text = regexp.MustCompile(` +- Sid: LookFurther\n(.*\n){4}`).ReplaceAllString(text, "")
	report := expect(t, text, "Group1=a", "reader-features=warning")
	found := report.Results[slices.IndexFunc(report.Results, func(r doctor.Result) bool { return r.Status == doctor.Warning })]
	for _, g := range notice.Permissions() {
		for _, f := range g.Optional {
			if !strings.Contains(found.Consequence, f.Title) || !strings.Contains(found.Message, f.Actions[0]) {
				t.Errorf("%+v does not name %+v", found, f)
			}
		}
	}
	expect(t, edit(t, text, "\nResources:\n", "\nResources:\n  "+strings.ReplaceAll(found.Fix, "\n", "\n  ")+"\n"), "Group1=a", "")

	expect(t, text, "Name=vacate-prod Identity=none ExistingRole=ours", "reader-features=warning")
	expect(t, text, "ServiceAccount=karpenter", "")
	expect(t, text, "ServiceAccount=aws-node-termination-handler", "")
	// What cannot be told must not fail a strict run.
	expect(t, edit(t, text, "- Sid: Look\n", "- {Effect: Allow, Action: '*', Resource: '*', Condition: {StringEquals: {'aws:PrincipalTag/team': a}}}\n          - Sid: Look\n"), "", "")
}

func TestARuleForOneCapacityBlockPasses(t *testing.T) {
	expect(t, edit(t, read(t, "testdata/healthy.yaml"), "  Spot:\n", `  Block:
    Type: AWS::Events::Rule
    Properties:
      Name: !Sub ${Cluster}-block
      EventPattern:
        detail-type: [Capacity Block Expiration Warning]
        resources: ["arn:aws:ec2:eu-west-1:111122223333:capacity-reservation/cr-0123456789abcdef0"]
        detail: {capacity-reservation-id: [cr-0123456789abcdef0]}
      Targets: [{Id: q, Arn: !GetAtt Queue.Arn}]
  Spot:
`), "", "")
}

func TestWhatGrowsWithoutBoundIsRefused(t *testing.T) {
	const rule = "Resources:\n  R:\n    Type: AWS::Events::Rule\n    Properties:\n      Name: "
	aliases, functions := "a0: &a0 [x, x]\n", "x"
	for i := range 60 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		functions = `!Sub ["${a}${a}", {a: ` + functions + `}]`
	}
	for name, text := range map[string]string{
		"aliases": aliases + rule + "x", "an alias to itself": "a: &a [*a]\n" + rule + "x", "functions": rule + functions,
		"a mapping that looks itself up": "Mappings: {M: {a: {b: !FindInMap [M, a, b]}}}\n" + rule + "!FindInMap [M, a, b]",
		"a bus that is its own rule":     rule + "x\n      EventBusName: !GetAtt R.Arn",
	} {
		if _, err := examine(text, ""); err == nil || !strings.Contains(err.Error(), "without bound") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestATemplateIsHeldToCloudFormationsSize(t *testing.T) {
	healthy := read(t, "testdata/healthy.yaml")
	expect(t, healthy+strings.Repeat("       \n", 300_000), "", "")
	if _, err := examine("Resources: {"+strings.Repeat("a,", 1<<19)+"a}", ""); err == nil || !strings.Contains(err.Error(), "1 MiB that CloudFormation takes") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(read(f, "testdata/healthy.yaml"))
	f.Fuzz(func(t *testing.T, text string) {
		if report, err := examine(text, ""); err == nil && report.Results == nil {
			t.Error("neither an error nor a result")
		}
	})
}

func TestAPublicQueueIsCalledThat(t *testing.T) {
	const pipeline = `Resources:
  Queue: {Type: "AWS::SQS::Queue"}
  Rule:
    Type: AWS::Events::Rule
    Properties: {EventPattern: {source: [aws.ec2, aws.health]}, Targets: [{Arn: !GetAtt Queue.Arn}]}
  Policy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Statement:
          - {Effect: Allow, Principal: {Service: events.amazonaws.com}, Action: "sqs:*", Resource: "*"}
          - {Effect: Allow, Principal: "*", Action: "sqs:SendMessage", Resource: "*", Condition: {%s}}
          %s
`
	const (
		public, account = "it is public", "any principal of the account"
		deny            = `- {Effect: Deny, Action: "sqs:SendMessage", Resource: "*", `
	)
	for _, c := range []struct{ condition, more, want string }{
		{want: public},
		{condition: `Bool: {"aws:SecureTransport": true}`, want: public},
		{more: deny + `Principal: {AWS: !Ref "AWS::AccountId"}}`, want: public},
		{condition: `ArnEquals: {"aws:SourceArn": !GetAtt Rule.Arn}`, want: account},
		{condition: `StringEquals: {"aws:PrincipalAccount": !Ref "AWS::AccountId"}`, want: account},
		{condition: `StringEquals: {"aws:PrincipalOrgID": o-1}`, want: account},
		{more: deny + `Principal: "*", Condition: {Bool: {"aws:PrincipalIsAWSService": false}}}`, want: "denies"},
	} {
		for _, id := range []string{"111122223333", ""} {
			m, err := cloudformation.Read(fmt.Appendf(nil, pipeline, c.condition, c.more), nil, id, "eu-west-1")
			if err != nil {
				t.Fatal(err)
			}
			if report, err := doctor.Examine(m); err != nil || !strings.Contains(report.Text(false), c.want) {
				t.Errorf("%+v in account %q: %v\n%s", c, id, err, report.Text(false))
			}
		}
	}
}

func TestAQueueThatAnyoneCanEmptyIsCalledPublic(t *testing.T) {
	const pipeline = `Resources:
  Queue: {Type: "AWS::SQS::Queue"}
  Rule:
    Type: AWS::Events::Rule
    Properties: {EventPattern: {source: [aws.ec2, aws.health]}, Targets: [{Arn: !GetAtt Queue.Arn}]}
  Policy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Statement:
          - {Effect: Allow, Principal: "*", Action: "%s", Resource: "*", Condition: {%s}}
          - {Effect: Deny, Principal: "*", Action: "sqs:SendMessage", Resource: "*", Condition: {Bool: {"aws:PrincipalIsAWSService": false}}}
`
	const private = "the public cannot take"
	for _, c := range []struct{ action, condition, want string }{
		{action: "sqs:*", want: "allows sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:PurgeQueue to anyone"},
		{action: "SQS:Delete*", condition: `Bool: {"aws:SecureTransport": true}`, want: "allows sqs:DeleteMessage to anyone"},
		{action: "sqs:SendMessage", want: private},
		{action: "sqs:*", condition: `ArnEquals: {"aws:SourceArn": !GetAtt Rule.Arn}`, want: private},
		{action: "sqs:*", condition: `StringEquals: {"aws:PrincipalAccount": !Ref "AWS::AccountId"}`, want: private},
		{action: "sqs:*", condition: `StringEquals: {"aws:PrincipalOrgID": o-1}`, want: private},
	} {
		if report, err := examine(fmt.Sprintf(pipeline, c.action, c.condition), ""); err != nil || !strings.Contains(report.Text(false), c.want) {
			t.Errorf("%+v: %v\n%s", c, err, report.Text(false))
		}
	}
}
