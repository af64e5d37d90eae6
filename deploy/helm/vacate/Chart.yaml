apiVersion: v2
name: vacate
description: Gets pods off EC2 nodes before AWS takes them
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
