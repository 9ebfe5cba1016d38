# The platform of salt/stack.sls, built by Terraform or OpenTofu. Both use the states in salt/web.

terraform {
  required_providers {
    salar = { source = "localhost/salar/salar" }
  }
}

variable "name" {
  description = "What all the names start with."
  default     = "stack"
}

variable "image" {
  description = "A Debian or an Ubuntu, whose apt has nginx."
  default     = "images:debian/12"
}

variable "servers" {
  default = 2
}

variable "pool" {
  default = "default"
}

variable "subnet" {
  default = "10.20.30.1/24"
}

variable "profiles" {
  description = "These give the instances their root disks."
  default     = ["default"]
}

resource "salar_network" "this" {
  name   = "${var.name}-br"
  config = { "ipv4.address" = var.subnet, "ipv4.nat" = true, "ipv6.address" = "none" }
}

resource "salar_volume" "site" {
  name = "${var.name}-site"
  pool = var.pool
}

resource "salar_instance" "web" {
  count    = var.servers
  name     = "${var.name}-web${count.index + 1}"
  image    = var.image
  profiles = var.profiles
  limits   = { memory = "512MiB" }
  running  = true

  device {
    name       = "eth0"
    type       = "nic"
    properties = { name = "eth0", network = salar_network.this.name }
  }

  device {
    name       = "site"
    type       = "disk"
    properties = { path = "/srv/www", pool = var.pool, source = salar_volume.site.name }
  }
}

resource "salar_instance" "balancer" {
  name     = "${var.name}-balancer"
  image    = var.image
  profiles = var.profiles
  limits   = { memory = "512MiB" }
  running  = true

  device {
    name       = "eth0"
    type       = "nic"
    properties = { name = "eth0", network = salar_network.this.name }
  }
}

resource "salar_states" "web" {
  count = var.servers
  on    = salar_instance.web[count.index].id
  root  = path.module
  mods  = ["web.server"]
}

resource "salar_states" "balancer" {
  on     = salar_instance.balancer.id
  root   = path.module
  mods   = ["web.balancer"]
  pillar = { addresses = { for web in salar_instance.web : web.name => web.ipv4_address } }
}

output "address" {
  value = salar_instance.balancer.ipv4_address
}
