// Package bucket reads and writes objects in S3, or in a store that speaks its API.
// The usual AWS variables and files say where that is, and who asks.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	scheme = "s3://"
	// S3 takes 10,000 parts, so an object may have 80 GB.
	partSize    = 8 << 20
	partsAtOnce = 4
	// askDeadline is for a request that carries no data.
	askDeadline = 30 * time.Second
)

// IsURL reports whether a place is meant to be in a bucket.
func IsURL(place string) bool { return strings.HasPrefix(strings.ToLower(place), scheme) }

// Object is one key in a bucket.
type Object struct {
	client      *s3.Client
	bucket, key string
}

// ErrBadURL is a URL that names no object.
var ErrBadURL = errors.New("it names no object; write s3://BUCKET/KEY")

// Find reads s3://BUCKET/KEY and the AWS settings. It contacts nobody.
func Find(ctx context.Context, url string) (Object, error) {
	bucket, key, _ := strings.Cut(url[len(scheme):], "/")
	if bucket == "" || key == "" || strings.HasSuffix(key, "/") {
		return Object{}, ErrBadURL
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"))
	if err != nil {
		return Object{}, fmt.Errorf("the AWS settings cannot be read: %w", err)
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		// A store of one's own seldom has a DNS name for each bucket.
		o.UsePathStyle = o.BaseEndpoint != nil
		if o.BaseEndpoint != nil && !choosesChecksums(settings) {
			// Over https the SDK would send the body in chunks with a checksum at the end.
			// Many stores refuse that, and some keep the framing as data.
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
		o.DisableLogOutputChecksumValidationSkipped = true
	})
	return Object{client: client, bucket: bucket, key: key}, nil
}

// choosesChecksums reports whether the operator has said when uploads carry a checksum.
func choosesChecksums(settings aws.Config) bool {
	return slices.ContainsFunc(settings.ConfigSources, func(source any) bool {
		switch source := source.(type) {
		case config.EnvConfig:
			return source.RequestChecksumCalculation != aws.RequestChecksumCalculationUnset
		case config.SharedConfig:
			return source.RequestChecksumCalculation != aws.RequestChecksumCalculationUnset
		}
		return false
	})
}

// Exists is false too if the login may only write.
func (o Object) Exists(ctx context.Context) (bool, error) {
	_, err := o.head(ctx)
	if hasCode(err, "NotFound") || hasCode(err, "Forbidden") {
		return false, nil
	}
	return err == nil, plain(err)
}

func (o Object) head(ctx context.Context) (*s3.HeadObjectOutput, error) {
	ctx, cancel := context.WithTimeout(ctx, askDeadline)
	defer cancel()
	return o.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &o.bucket, Key: &o.key})
}

func hasCode(err error, code string) bool {
	refusal, answered := errors.AsType[smithy.APIError](err)
	return answered && refusal.ErrorCode() == code
}

// ErrRemains is part of a failed Write's error if that may have left an object.
var ErrRemains = errors.New("the object may still be there")

// Write stores all that r gives, and compares the object's size with that. If r fails, no object appears.
func (o Object) Write(ctx context.Context, r io.Reader) error {
	var client transfermanager.S3APIClient = o.client
	if _, err := o.head(ctx); hasCode(err, "Forbidden") {
		client = noOverwrite{o.client}
	}
	uploader := transfermanager.New(client, func(options *transfermanager.Options) {
		options.PartSizeBytes = partSize
		options.MultipartUploadThreshold = partSize
		options.Concurrency = partsAtOnce
		options.RequestChecksumCalculation = o.client.Options().RequestChecksumCalculation
		// The parts so far are deleted even if ctx has ended.
		options.FailTimeout = askDeadline
	})
	body := &countingReader{from: r}
	if _, err := uploader.UploadObject(ctx, &transfermanager.UploadObjectInput{Bucket: &o.bucket, Key: &o.key, Body: body}); err != nil {
		return plain(err)
	}
	return o.checkSize(ctx, body.count)
}

type countingReader struct {
	from  io.Reader
	count int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.count += int64(n)
	return n, err
}

// checkSize deletes an object that is not as large as what was sent. A login that may only write cannot tell.
func (o Object) checkSize(ctx context.Context, sent int64) error {
	stored, err := o.head(ctx)
	switch {
	case hasCode(err, "Forbidden"):
		return nil
	case err != nil:
		return fmt.Errorf("the store took it, but does not tell its size (%w), and %w", plain(err), ErrRemains)
	case stored.ContentLength == nil || *stored.ContentLength == sent:
		return nil
	}
	mismatch := fmt.Errorf("%d bytes were sent, and the store kept %d", sent, *stored.ContentLength)
	ctx, cancel := context.WithTimeout(ctx, askDeadline)
	defer cancel()
	if _, err := o.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.bucket, Key: &o.key}); err != nil {
		return fmt.Errorf("%w; %w (%w)", mismatch, ErrRemains, plain(err))
	}
	return mismatch
}

// Open begins to read the object, and says when it was written. The error is fs.ErrNotExist if there is none.
func (o Object) Open(ctx context.Context) (io.ReadCloser, time.Time, error) {
	object, err := o.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &o.bucket, Key: &o.key})
	if _, isMissing := errors.AsType[*types.NoSuchKey](err); isMissing {
		return nil, time.Time{}, fs.ErrNotExist
	}
	if err != nil {
		return nil, time.Time{}, plain(err)
	}
	return object.Body, aws.ToTime(object.LastModified), nil
}

// plain keeps the store's own words, without the request IDs around them.
func plain(err error) error {
	if answer, answered := errors.AsType[*smithyhttp.ResponseError](err); answered && answer.HTTPStatusCode() == http.StatusMovedPermanently {
		if region := answer.Response.Header.Get("X-Amz-Bucket-Region"); region != "" {
			return fmt.Errorf("the bucket is in another region; set AWS_REGION=%s", region)
		}
	}
	if refusal, answered := errors.AsType[smithy.APIError](err); answered {
		return fmt.Errorf("S3 answers %s: %s", refusal.ErrorCode(), strings.TrimSuffix(refusal.ErrorMessage(), "."))
	}
	return err
}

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
