variable "cluster_name" {
  type = string
}

variable "autoscaling_groups" {
  type    = map(string)
  default = {}
}

module "vacate" {
  source = "./.."

  cluster_name       = var.cluster_name
  autoscaling_groups = var.autoscaling_groups
}

# tofu output -raw helm_values >values.yaml
output "helm_values" {
  value = module.vacate.helm_values
}
