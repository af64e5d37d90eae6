# Every check that a template can fail is failed here.
Resources:
  Key:
    Type: AWS::KMS::Key
    Properties:
      Enabled: false
      KeyPolicy:
        Statement:
          - {Effect: Allow, Principal: {AWS: "arn:aws:iam::111122223333:role/admin"}, Action: "kms:*", Resource: "*"}
          - {Effect: Deny, Principal: "*", Action: "kms:*", Resource: "*", Condition: {Bool: {"aws:SecureTransport": "true"}}}
  Queue:
    Type: AWS::SQS::Queue
    Properties: {DelaySeconds: 200, MessageRetentionPeriod: 60, MaximumMessageSize: 1024, KmsMasterKeyId: !Ref Key}
  Policy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Statement:
          - {Effect: Allow, Principal: {Service: events.amazonaws.com}, Action: "sqs:SendMessage"}
          - {Effect: Deny, Principal: "*", Action: "sqs:SendMessage", Resource: "*", Condition: {StringNotEquals: {"aws:PrincipalAccount": !Ref "AWS::AccountId"}}}
          - {Effect: Deny, NotPrincipal: {AWS: !GetAtt Reader.Arn}, Action: "sqs:ReceiveMessage", Resource: "*"}
          - {Effect: Allow, Principal: "*", Action: "sqs:PurgeQueue", Resource: "*"}
  Spot:
    Type: AWS::Events::Rule
    Properties:
      State: DISABLED
      EventBusName: platform
      EventPattern: {source: [aws.ec2], detailType: [EC2 Spot Instance Interruption Warning]}
      Targets: [{Id: queue, Arn: !Ref Queue, InputPath: $.detail}]
  Health:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.health], detail-type: [AWS Health Event]}
      Targets: [{Id: queue, Arn: !GetAtt Queue.Arn, RoleArn: !GetAtt Sender.Arn}]
  Sender:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: {Statement: [{Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}]}
  State:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.ec2], detail-type: [EC2 Instance State-change Notification]}
      Targets: [{Id: topic, Arn: !Ref Topic}]
  Topic:
    Type: AWS::SNS::Topic
    Properties: {KmsMasterKeyId: alias/aws/sns}
  Subscription:
    Type: AWS::SNS::Subscription
    Properties: {TopicArn: !Ref Topic, Protocol: sqs, Endpoint: !GetAtt Queue.Arn, FilterPolicy: {team: [a]}}
  Boundary:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument: {Statement: [{Effect: Allow, Action: "autoscaling:*", Resource: "*"}]}
  Reader:
    Type: AWS::IAM::Role
    Properties:
      RoleName: nth
      PermissionsBoundary: !Ref Boundary
      AssumeRolePolicyDocument: {Statement: [{Effect: Allow, Principal: {Service: pods.eks.amazonaws.com}, Action: ["sts:AssumeRole", "sts:TagSession"]}]}
  Bare:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MinSize: "0", MaxSize: "1"}
  Hooked:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties: {MinSize: "0", MaxSize: "1"}
  Hook:
    Type: AWS::AutoScaling::LifecycleHook
    Properties: {AutoScalingGroupName: !Ref Hooked, LifecycleTransition: "autoscaling:EC2_INSTANCE_TERMINATING", NotificationTargetARN: !GetAtt Queue.Arn}
  Unheard:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      MinSize: "0"
      MaxSize: "1"
      LifecycleHookSpecificationList: [{LifecycleHookName: drain, LifecycleTransition: "autoscaling:EC2_INSTANCE_TERMINATING"}]

  # A second pipeline, which has hardly begun.
  GreenQueue:
    Type: AWS::SQS::Queue
    Properties: {QueueName: green.fifo, FifoQueue: true, KmsMasterKeyId: alias/aws/sqs}
  GreenRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern: {source: [aws.ec2], detail-type: [EC2 Spot Instance Interruption Warning]}
  GreenReads:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument: {Statement: [{Effect: Allow, Action: "sqs:ReceiveMessage", Resource: !GetAtt GreenQueue.Arn}]}
  GreenIdentity:
    Type: AWS::EKS::PodIdentityAssociation
    Properties: {ClusterName: green, Namespace: kube-system, ServiceAccount: vacate, RoleArn: !GetAtt GreenRole.Arn}
  GreenRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [!Ref GreenReads]
      AssumeRolePolicyDocument: {Statement: [{Effect: Allow, Principal: {Service: pods.eks.amazonaws.com}, Action: ["sts:AssumeRole", "sts:TagSession"]}]}
