"""Signing a request to S3 with the keys of the source file.

Only botocore's signer is used. Its sessions and clients would look for further credentials in the environment, in
~/.aws and at a cloud's metadata address.
"""

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from listwatch.extract.sites.bucket.address import region_of
from listwatch.extract.sites.bucket.options import BucketOptions


def signed_headers(url: str, options: BucketOptions) -> dict[str, str]:
    keys = (options.access_key, options.secret_key, options.session_token)
    credentials = Credentials(*(key.get_secret_value() for key in keys if key))
    request = AWSRequest("GET", url)
    S3SigV4Auth(credentials, "s3", region_of(options)).add_auth(request)
    return dict(request.headers.items())
