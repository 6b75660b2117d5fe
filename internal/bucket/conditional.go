package bucket

import (
	"context"
	"io"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// noOverwrite is a client that has the store refuse a key that exists. It is for a login that may not look first.
// A store that does not know that condition is asked again without it.
type noOverwrite struct{ *s3.Client }

const unknownCondition = "NotImplemented"

func (c noOverwrite) PutObject(ctx context.Context, input *s3.PutObjectInput, options ...func(*s3.Options)) (*s3.PutObjectOutput, error) {
	conditional := *input
	conditional.IfNoneMatch = new("*")
	output, err := c.Client.PutObject(ctx, &conditional, options...)
	body, canRewind := input.Body.(io.Seeker)
	if !hasCode(err, unknownCondition) || !canRewind {
		return output, err
	}
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return c.Client.PutObject(ctx, input, options...)
}

func (c noOverwrite) CompleteMultipartUpload(ctx context.Context, input *s3.CompleteMultipartUploadInput, options ...func(*s3.Options)) (*s3.CompleteMultipartUploadOutput, error) {
	conditional := *input
	conditional.IfNoneMatch = new("*")
	output, err := c.Client.CompleteMultipartUpload(ctx, &conditional, options...)
	if hasCode(err, unknownCondition) {
		return c.Client.CompleteMultipartUpload(ctx, input, options...)
	}
	return output, err
}
