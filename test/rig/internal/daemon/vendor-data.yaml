#cloud-config
users: [default]
manage_etc_hosts: true
ssh_authorized_keys: [ssh-rsa AAAA ubuntu@localhost]
system_info:
  default_user: {name: ubuntu}
packages: [pollinate]
