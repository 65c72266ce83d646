kind: Deployment
image: shop:1
password: first-secret
cause: ""
