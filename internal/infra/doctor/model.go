// Package doctor judges whether a notice would get from AWS to whatever drains a node. Readers fill in a Model, and
// Examine runs the checks on it. Nothing here makes a call.
//
// Any text in a Model may have unknowns (see package partial). A field named Unseen says why its part was not read.
package doctor

import (
	"time"

	"github.com/vacate/vacate/internal/core/notice"
	"github.com/vacate/vacate/internal/core/snapshot"
	"github.com/vacate/vacate/internal/infra/doctor/access"
	"github.com/vacate/vacate/internal/infra/doctor/partial"
)

// Language is that in which fixes are written. CLI is that of a live account, and the others those of files.
type Language int

const (
	CLI Language = iota
	HCL
	YAML
)

type Model struct {
	Language        Language
	Region, Account string

	Queues []*Queue
	Rules  []*Rule
	Topics []*Topic
	Roles  []*Role
	Groups []*Group
	// Keys are by id and by alias, as KeyName gives them.
	Keys map[string]*Key
	// Cluster is nil if none was read, and then there are no Handlers.
	Cluster  *Cluster
	Handlers []*Handler

	RulesUnseen, TopicsUnseen, GroupsUnseen, HandlersUnseen string
	// Doubts are the parts of a file that could not be worked out.
	Doubts []string
	// Notes say what was assumed or left out.
	Notes []string

	// Module is set for HCL.
	Module func(address string) Module
	// Identified are the modules that have Identity already, as from an earlier fix.
	Identified []string
	// Translate, if set, rewrites a fix in the form that the file has.
	Translate func(fix string) string
}

// Module is an instance of a Terraform module. The root's is the zero Module.
type Module struct {
	// Parent is its caller's address, and Call is how that refers to it.
	Parent, Call string
	// Files says where it is written, and is empty if that is not the user's to change. Shared says that they make
	// other instances too.
	Files  string
	Shared bool
	// Outputs holds their names, by what they are set to.
	Outputs map[string]string
}

// Origin says where a resource is defined.
type Origin struct {
	// Label names it in a report. From a file it is an address and never a value, which might be a secret.
	Label string
	// Ref is its address within Module, or its logical id. It is empty for a resource that the file only mentions.
	Ref, Module string
	// Provider is set if it is one of the root module's with an alias.
	Provider string
	Line     int
}

// NoNumber is a number that is not known.
const NoNumber = -1

type Queue struct {
	Origin
	ARN, URL string
	// Chosen queues are examined whatever feeds them.
	Chosen bool
	Unseen string
	// Policies has more than one only where a file sets several, which overwrite each other.
	Policies []Policy
	// Key is an id, an ARN or an alias. It is empty under SQS-managed encryption, as under none.
	Key              string
	Deduplicates     partial.Truth
	Delay, Retention int // seconds
	MaxSize          int // bytes
	// Use is nil for a queue in a file.
	Use *Use
}

// Use is what has lately happened at a queue.
type Use struct {
	Polled       partial.Truth
	PolledUnseen string
	DeadLetters  []DeadLetters
	// Probes are by the name of a rule. They are nil unless they were asked for.
	Probes map[string]Arrival
}

// DeadLetters are the refused deliveries in one dead-letter queue.
type DeadLetters struct {
	Queue, URL string
	Count      int
	Reasons    []string
	Unseen     string
}

// Arrival is what came of a probe. Took is zero if it did not arrive.
type Arrival struct {
	Took   time.Duration
	Unseen string
}

type Policy struct {
	Origin
	access.Document
}

type Rule struct {
	Origin
	Name, ARN, Bus, Pattern string
	// Description and Role are only kept, so that a fix does not clear them.
	Description, Role string
	Enabled           partial.Truth
	Targets           []Target
	TargetsUnseen     string
	// History is nil for a rule in a file.
	History *History
}

// History is what CloudWatch knows of a rule's deliveries.
type History struct {
	Failures    int
	LastFailure time.Time
	// Recovered says that a delivery has succeeded since.
	Recovered bool
	Unseen    string
}

type Target struct {
	Origin
	ID, ARN, Role              string
	Input, InputPath, Template string
	MessageGroup, DeadLetter   string
	Retry                      Retry
}

// Retry is a target's retry policy, which is only kept.
type Retry struct {
	MaxAge      *int32 `json:"MaximumEventAgeInSeconds,omitempty"`
	MaxAttempts *int32 `json:"MaximumRetryAttempts,omitempty"`
}

type Topic struct {
	Origin
	ARN, Key, Unseen string
	Policies         []Policy
	Subscriptions    []Subscription
}

// Subscription is one of a topic's, of any protocol.
type Subscription struct {
	Origin
	ARN, Endpoint, Filter string
	FiltersBody, Raw      bool
	Unseen                string
}

type Key struct {
	Origin
	ARN        string
	AWSManaged bool
	Enabled    partial.Truth
	Policy     Policy
}

// Role is an IAM role. A file's policy that is attached to none stands as a role of its own.
type Role struct {
	Origin
	Name, ARN string
	Trust     Policy
	Policies  []Policy
	Boundary  *Policy
	// BoundaryARN is only kept, for a fix.
	BoundaryARN string
	// ServiceAccount is the one that Pod Identity gives it to.
	ServiceAccount string
}

// Manager is what launches and ends a group's instances.
type Manager int

const (
	AutoScaling Manager = iota
	EKS
	KarpenterPool
	Unmanaged
)

// Group is a set of nodes that are lost in the same ways.
type Group struct {
	Origin
	Name    string
	Manager Manager
	// Untagged groups are in a file, and nothing there says that they are a cluster's.
	Untagged bool
	Spot     partial.Truth
	// FixedZones groups do not rebalance their zones: they have one, or have suspended that.
	FixedZones  bool
	Hooks       []Hook
	HooksUnseen string
	Nodes       []Node
}

// Hook is a terminate hook.
type Hook struct {
	Origin
	Name, Target, Role string
	Timeout            int // seconds
}

type Cluster struct {
	Budgets     []Budget
	Autoscalers snapshot.Autoscalers
	// Issuer is that of its service accounts' tokens, without https://.
	Issuer, IssuerUnseen string

	// Typos has a sentence for each key or rule that does not have the effect that was meant.
	Typos []string

	PodsUnseen, BudgetsUnseen, InstancesUnseen, TyposUnseen string
}

// Product is a program that drains nodes.
type Product string

const (
	Vacate    Product = "vacate"
	Karpenter Product = "Karpenter"
	NTH       Product = "aws-node-termination-handler"
)

// Handler is a workload that takes notices.
type Handler struct {
	// Origin's Ref is the workload as kubectl takes it, and its Module the namespace.
	Origin
	Product Product
	Ready   int
	DryRun  bool
	// New says that it has not been ready for long enough to show in its queue's metrics.
	New bool
	// Replaces and HandsOver are vacate's --replace-before-evict and --hand-over-to-karpenter.
	Replaces, HandsOver bool
	// Hold is the longest that its heartbeats keep an instance waiting. It is zero if it sends none.
	Hold time.Duration

	// Setting is the queue as it is given, and Queue the ARN of what that names. Both are empty for an agent.
	Setting, Queue string
	// Fault says why the setting names no queue, and Unseen why that could not be found out.
	Fault, Unseen string

	ServiceAccount   string
	Role, RoleUnseen string
	// WebIdentity says that the role comes through IRSA rather than Pod Identity.
	WebIdentity bool

	// Agent is nil unless the handler reads its node's metadata service.
	Agent *Agent
}

// Agent is a handler's DaemonSet.
type Agent struct {
	Kinds       map[notice.Kind]bool
	HostNetwork bool
	// On holds the Nodes where a pod of it is ready, and Placed those where there is one at all.
	On, Placed map[string]bool
}

type Node struct {
	Name, Instance string
	// Slowest is the pod with the longest grace period, which is Grace.
	Slowest string
	Grace   time.Duration
	// MetadataOff and OneHop say that the metadata service answers nobody, or nobody off the host's network.
	MetadataOff, OneHop bool
}

// Budget is a PodDisruptionBudget that has pods.
type Budget struct {
	Namespace, Name string
	// Pods are expected, and Required of them must stay.
	Pods, Required int
	// Overlaps names another budget that selects one of the same pods.
	Overlaps string
	// Replaced says that vacate starts a replacement beside each of the pods, which lets the budget allow an eviction.
	Replaced bool
}

func (a *Agent) cutOff(n Node) bool { return n.MetadataOff || (n.OneHop && !a.HostNetwork) }
