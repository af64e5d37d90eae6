// Package nth holds the names by which aws-node-termination-handler's users know things.
package nth

// ManagedTag marks the instances whose lifecycle hooks that handler answers.
const ManagedTag = "aws-node-termination-handler/managed"
